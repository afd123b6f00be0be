"""Episodes on disk, as Parquet or for Minari.

A `Writer` takes episodes from an `EpisodeBuffer`, and a `Dataset` reads them. Both go through
`Contents`, which checks that the episodes are the ones that were written. It reaches the files
through a `Store`, of which each format has one. The manifest says what a dataset is. A folder
of other people's .npz files has none, and can only be read.

An observation's *leaves* are its arrays: the values of a dict, or else the one array, under the
key "".
"""
