"""`relobs notify`: one message for each release and outcome.

What there is to tell is worked out from the stored records and sets alone, and a ledger says what has been told. So a
missed event, a restart and an outage are all the same case.
"""
