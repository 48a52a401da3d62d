package main

import (
	"bytes"
	"go/format"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// dropUnusedImports repairs generated Go that does not compile. For `session`, a union with a
// resource, Pulumi's generator imports the resource's package and then types the field as any input.
func dropUnusedImports(sdk files, packageName string) error {
	for name, source := range sdk {
		if !strings.HasSuffix(name, ".go") {
			continue
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, source, parser.ParseComments)
		if err != nil {
			return err
		}
		for _, spec := range slices.Clone(file.Imports) {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err != nil {
				return err
			}
			if path.Base(imported) == packageName && !astutil.UsesImport(file, imported) {
				astutil.DeleteImport(positions, file, imported)
			}
		}
		var repaired bytes.Buffer
		if err := format.Node(&repaired, positions, file); err != nil {
			return err
		}
		sdk[name] = repaired.Bytes()
	}
	return nil
}
