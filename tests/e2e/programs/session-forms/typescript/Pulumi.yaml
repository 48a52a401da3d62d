name: session-forms
runtime: nodejs
