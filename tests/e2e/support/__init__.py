"""Clients, hosts and stand-in servers for the end-to-end suite."""
