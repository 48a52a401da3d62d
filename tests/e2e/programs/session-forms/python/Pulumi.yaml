name: session-forms
runtime: python
