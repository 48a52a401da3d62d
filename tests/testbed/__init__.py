"""The test bed: a fake AWS on loopback, and the real Pulumi engine to drive the provider."""
