name: sequence
runtime: go
