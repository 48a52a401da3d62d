// Command sdk-gen validates the provider's schema with Pulumi's own binder and writes SDKs from it.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// tool is named in the header of every generated file.
const tool = "awsmux sdk-gen"

// files maps a slash-separated relative path to its contents.
type files = map[string][]byte

var generators = map[string]func(*schema.Package) (files, error){
	"python": func(pkg *schema.Package) (files, error) {
		return python.GeneratePackage(tool, pkg, nil, nil)
	},
	"nodejs": func(pkg *schema.Package) (files, error) {
		sdk, err := nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
		if err != nil {
			return nil, err
		}
		return sdk, loadServicesLazily(sdk, pkg.Name)
	},
	"go": func(pkg *schema.Package) (files, error) {
		sdk, err := gogen.GeneratePackage(tool, pkg, nil)
		if err != nil {
			return nil, err
		}
		if sdk["go.mod"], err = goModule(pkg); err != nil {
			return nil, err
		}
		return sdk, dropUnusedImports(sdk, pkg.Name)
	},
}

func main() {
	schemaPath := flag.String("schema", "schema/schema.json", "the Pulumi schema")
	out := flag.String("out", "sdk", "gets one folder per language, which is replaced")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: sdk-gen [flags] [python] [nodejs] [go]")
		fmt.Fprintln(os.Stderr, "With no language, it only validates the schema.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(*schemaPath, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "sdk-gen:", err)
		os.Exit(1)
	}
}

func run(schemaPath, out string, languages []string) error {
	text, err := os.ReadFile(schemaPath)
	if err != nil {
		return err
	}
	if _, err := bind(text); err != nil {
		return fmt.Errorf("%s is not a valid schema: %w", schemaPath, err)
	}
	for _, language := range languages {
		sdk, err := generate(text, language)
		if err != nil {
			return fmt.Errorf("generating the %s SDK: %w", language, err)
		}
		if err := replaceFolder(filepath.Join(out, language), sdk); err != nil {
			return err
		}
	}
	return nil
}

// bind is stricter than Pulumi: an unknown field or a mere warning is an error.
func bind(text []byte) (*schema.Package, error) {
	var spec schema.PackageSpec
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&spec); err != nil {
		return nil, err
	}
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	problems := []error{err}
	for _, diagnostic := range diagnostics {
		problems = append(problems, errors.New(strings.TrimSpace(diagnostic.Summary+" "+diagnostic.Detail)))
	}
	return pkg, errors.Join(problems...)
}

func generate(text []byte, language string) (files, error) {
	generator, known := generators[language]
	if !known {
		return nil, errors.New("unknown language; use python, nodejs or go")
	}
	// Generators change the package that they are given, so each gets its own.
	pkg, err := bind(text)
	if err != nil {
		return nil, err
	}
	return withOverlay(language, generator, pkg)
}

func replaceFolder(folder string, contents files) error {
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	for name, data := range contents {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
