"""All that reaches into Faust's or aiokafka's private parts. tests/kafka/test_hooks.py watches them.

It also names, for each private name, the fault or the measurement that it is here for.
"""
