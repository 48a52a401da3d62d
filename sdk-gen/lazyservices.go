package main

import (
	"bytes"
	"fmt"
	"regexp"
)

const servicesIndex = "cc/index.ts"

var (
	// Pulumi's generator imports every sub-module, and then exports them all.
	subModules      = regexp.MustCompile(`// Export sub-modules:\n(?:import .*\n)+\nexport \{[^}]*\};\n`)
	subModuleImport = regexp.MustCompile(`import \* as \w+ from "\./(\w+)";`)
	exportedTypes   = regexp.MustCompile(`(?m)^export (?:type (\w+) =|\{ ([\w, ]+) \} from)`)
	identifier      = regexp.MustCompile(`\w+`)
)

// A service is registered before it loads, so that a reference to one of its resources can load it.
const lazyService = `// Export sub-modules, each loaded on first use:
function lazyService(service: string): void {
    const load = () => require("./" + service);
    Object.defineProperty(exports, service, { enumerable: true, get: load });
    pulumi.runtime.registerResourceModule("%s", "cc/" + service, {
        version: utilities.getVersion(),
        construct: (name, type, urn) => new (load()[type.split(":")[2]])(name, undefined, { urn }),
    });
}
`

// loadServicesLazily keeps the Node SDK from loading hundreds of Cloud Control services on import.
// Each becomes a getter, and a namespace of the same name that holds its types.
func loadServicesLazily(sdk files, packageName string) error {
	eager := subModules.Find(sdk[servicesIndex])
	if eager == nil {
		if subModuleImport.Match(sdk[servicesIndex]) {
			return fmt.Errorf("%s imports its sub-modules in an unknown way", servicesIndex)
		}
		return nil
	}
	lazy := fmt.Appendf(nil, lazyService, packageName)
	for _, imported := range subModuleImport.FindAllSubmatch(eager, -1) {
		service := string(imported[1])
		lazy = fmt.Appendf(lazy, "\nexport const %[1]s: typeof import(\"./%[1]s\") = null as any;\n", service)
		lazy = fmt.Appendf(lazy, "export namespace %s {\n", service)
		for _, exported := range exportedTypes.FindAllSubmatch(sdk["cc/"+service+"/index.ts"], -1) {
			for _, name := range identifier.FindAll(bytes.Join(exported[1:], nil), -1) {
				lazy = fmt.Appendf(lazy, "    export type %[1]s = import(\"./%[2]s\").%[1]s;\n", name, service)
			}
		}
		lazy = fmt.Appendf(lazy, "}\nlazyService(%q);\n", service)
	}
	sdk[servicesIndex] = bytes.Replace(sdk[servicesIndex], eager, lazy, 1)
	return nil
}
