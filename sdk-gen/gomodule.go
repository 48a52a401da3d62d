package main

import (
	"errors"
	"fmt"
	"path"
	"runtime/debug"
	"slices"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// goDependencies are the modules that generated code imports.
var goDependencies = []string{"github.com/blang/semver", "github.com/pulumi/pulumi/sdk/v3"}

// goModule returns the go.mod that a program's `replace` needs. It asks for the versions that the
// generator was built with, since those are what the code was generated for.
func goModule(pkg *schema.Package) ([]byte, error) {
	settings, _ := pkg.Language["go"].(gogen.GoPackageInfo)
	if settings.ImportBasePath == "" {
		return nil, errors.New("the schema has no language.go.importBasePath")
	}
	build, known := debug.ReadBuildInfo()
	if !known {
		return nil, errors.New("sdk-gen was built without module information")
	}
	text := fmt.Appendf(nil, "module %s\n\ngo 1.26\n\nrequire (\n", path.Dir(settings.ImportBasePath))
	for _, module := range build.Deps {
		if slices.Contains(goDependencies, module.Path) {
			text = fmt.Appendf(text, "\t%s %s\n", module.Path, module.Version)
		}
	}
	return append(text, ")\n"...), nil
}
