name: sequence
runtime: python
