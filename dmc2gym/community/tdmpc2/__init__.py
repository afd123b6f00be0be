"""The 28 tasks that TD-MPC2 added to the suite.

They were designed by Nicklas Hansen, Hao Su and Xiaolong Wang, for "TD-MPC2: Scalable, Robust World
Models for Continuous Control". The originals are in github.com/nicklashansen/tdmpc2.
"""
