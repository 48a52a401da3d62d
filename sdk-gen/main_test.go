package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func schemaWithInput(property string) string {
	return `{"name": "tiny", "resources": {"tiny:index:Thing": {"inputProperties": {"size": ` + property + `}}}}`
}

func TestInvalidSchemasAreRefusedWithTheCause(t *testing.T) {
	for cause, property := range map[string]string{
		"Missing": `{"$ref": "#/types/tiny:index:Missing"}`,
		"size":    `{"type": "int"}`,
		"secert":  `{"type": "string", "secert": true}`,
	} {
		_, err := bind([]byte(schemaWithInput(property)))
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: want an error naming %s, got %v", property, cause, err)
		}
	}
}

func TestGeneratingDropsFilesOfAnEarlierSchema(t *testing.T) {
	out := t.TempDir()
	if err := replaceFolder(filepath.Join(out, "python"), files{"stale.py": nil}); err != nil {
		t.Fatal(err)
	}
	schemaPath := filepath.Join(out, "schema.json")
	if err := os.WriteFile(schemaPath, []byte(schemaWithInput(`{"type": "integer"}`)), 0o644); err != nil {
		t.Fatal(err)
	}

	if err := run(schemaPath, out, []string{"python"}); err != nil {
		t.Fatal(err)
	}

	if _, err := os.Stat(filepath.Join(out, "python", "pulumi_tiny", "thing.py")); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(out, "python", "stale.py")); err == nil {
		t.Error("stale.py is still there")
	}
}

func TestGoModulesImportTheRootPackageOnlyWhereTheyUseIt(t *testing.T) {
	sdk, err := generate([]byte(`{
		"name": "tiny",
		"language": {"go": {"importBasePath": "sdk/go/tiny"}},
		"resources": {
			"tiny:index:Key": {},
			"tiny:mod:Union": {"inputProperties": {"key": {"oneOf": [{"type": "string"}, {"$ref": "#/resources/tiny:index:Key"}]}}},
			"tiny:mod:Plain": {"inputProperties": {"key": {"$ref": "#/resources/tiny:index:Key"}}}
		}
	}`), "go")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"tiny/mod/union.go": false, "tiny/mod/plain.go": true} {
		if got := strings.Contains(string(sdk[name]), `"sdk/go/tiny"`); got != want {
			t.Errorf("%s imports the root package: %v, want %v", name, got, want)
		}
	}
}

func TestTheGoSdkIsAModuleThatRequiresWhatItImports(t *testing.T) {
	sdk, err := generate([]byte(`{"name": "tiny", "language": {"go": {"importBasePath": "sdk/go/tiny"}}}`), "go")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"module sdk/go\n", "github.com/pulumi/pulumi/sdk/v3 v3.", "github.com/blang/semver v"} {
		if !strings.Contains(string(sdk["go.mod"]), want) {
			t.Errorf("go.mod lacks %q:\n%s", want, sdk["go.mod"])
		}
	}
}
