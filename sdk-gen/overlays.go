package main

import (
	"embed"
	"fmt"
	"path"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

//go:embed overlays/*/sequence.*
var overlayFiles embed.FS

// An overlay is a hand-written file of an SDK's root module.
type overlay struct {
	file string
	// index is the generated file that gets the line export, in languages that need one.
	index, export string
}

var overlays = map[string]overlay{
	"python": {file: "sequence.py", index: "__init__.py", export: "from .sequence import *"},
	"nodejs": {file: "sequence.ts", index: "index.ts", export: `export * from "./sequence";`},
	"go":     {file: "sequence.go"},
}

// withOverlay generates an SDK and adds the language's hand-written file to it.
func withOverlay(language string, generator func(*schema.Package) (files, error), pkg *schema.Package) (files, error) {
	sdk, err := generator(pkg)
	if err != nil {
		return nil, err
	}
	added := overlays[language]
	root := map[string]string{"python": "pulumi_" + pkg.Name, "go": pkg.Name}[language]
	target := path.Join(root, added.file)
	if _, taken := sdk[target]; taken {
		return nil, fmt.Errorf("%s is both generated and hand-written", target)
	}
	if sdk[target], err = overlayFiles.ReadFile(path.Join("overlays", language, added.file)); err != nil {
		return nil, err
	}
	if added.index != "" {
		index := path.Join(root, added.index)
		if _, found := sdk[index]; !found {
			return nil, fmt.Errorf("there is no %s to export %s from", index, added.file)
		}
		sdk[index] = fmt.Appendf(sdk[index], "\n%s\n", added.export)
	}
	return sdk, nil
}
