package main

import (
	"strings"
	"testing"
)

func TestAnOverlayNeverReplacesAGeneratedFile(t *testing.T) {
	for language := range generators {
		_, err := generate([]byte(`{
			"name": "tiny",
			"language": {"go": {"importBasePath": "sdk/go/tiny"}},
			"resources": {"tiny:index:Sequence": {}}
		}`), language)
		if err == nil || !strings.Contains(err.Error(), "both generated and hand-written") {
			t.Errorf("%s: want a refusal, got %v", language, err)
		}
	}
}
