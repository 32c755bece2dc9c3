"""A module per outside service. One joins the catalogue by defining `connection_type`."""
