name: session-forms
runtime: go
