"""Episodes on disk, as Parquet or for Minari, under one manifest."""
