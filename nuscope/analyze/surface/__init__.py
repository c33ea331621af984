"""Relief from scanning electron images."""
