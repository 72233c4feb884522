"""Message brokers on loopback, each with a reader that is not Waitpoint's client."""
