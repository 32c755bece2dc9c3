"""Sources that have to be asked. A new one is a `SourceKind`, and a function in `sources`."""
