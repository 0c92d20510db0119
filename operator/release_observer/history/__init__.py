"""What a workload's records mean together: its releases, which of them failed, their figures and their retention.

Everything here is pure. The commands, the metrics, retention and the board have no definitions of their own.
"""
