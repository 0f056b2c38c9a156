"""Makes the quantised models. It is apart from `export`, whose digest dates the float ones."""
