"""The 15 tasks of URLB and ExORL that have one reward.

They were designed by Michael Laskin, Denis Yarats and their co-authors, for "URLB: Unsupervised
Reinforcement Learning Benchmark" and "Don't Change the Algorithm, Change the Data: Exploratory Data
for Offline Reinforcement Learning". The originals are in github.com/rll-research/url_benchmark and
github.com/denisyarats/exorl.
"""
