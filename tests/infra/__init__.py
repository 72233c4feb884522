"""Tests of the template, of infra/deploy and of tests/stack itself."""
