"""Reading instrument files and exporting to other formats."""
