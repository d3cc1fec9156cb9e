"""The step loop: plain functions over flat arrays, which run as they are or compiled by numba, bit for bit the same.

Every function in this package must stay within what numba compiles, allocate nothing and raise nothing. Its
annotations are its compiled signature.
"""
