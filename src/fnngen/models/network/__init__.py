"""The sigmoid network that NN and FNN parametrise, and its solvers.

Every tensor has a leading batch axis, so that replicates and values of λ are fitted in parallel.
A "member" is one network of a batch.
"""
