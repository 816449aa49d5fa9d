"""All that reaches into Faust's or aiokafka's private parts. tests/kafka/test_hooks.py watches them."""
