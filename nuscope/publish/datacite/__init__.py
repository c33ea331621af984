"""DataCite 4.7 records, and a client that can make drafts and nothing else."""
