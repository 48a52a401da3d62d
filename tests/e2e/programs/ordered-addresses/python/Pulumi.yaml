name: ordered-addresses
runtime: python
