"""Records for others to read: DataCite, PROV and RO-Crate."""
