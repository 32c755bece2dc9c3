"""A module per outside service. A `ConnectionType` in one joins the catalogue by itself."""
