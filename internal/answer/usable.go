package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxExpansion bounds the subschemas that apply to one value. The validator
// follows references blindly, and a loop among them would overflow its stack.
const maxExpansion = 2000

var types = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// makeUsable refuses a schema that no answer could be checked against, and
// returns any other in a form that means the same and is checked quickly.
func makeUsable(schema *jsonschema.Schema) (*jsonschema.Schema, error) {
	if draft := schema.Schema; draft != "" && !strings.HasSuffix(draft, "://json-schema.org/draft-07/schema#") && draft != "https://json-schema.org/draft/2020-12/schema" {
		return nil, fmt.Errorf("$schema %q is not supported; use draft 2020-12 or draft-07, or leave it out", draft)
	}
	var root any // as the validator reads it, which is without regard to case
	if err := convert(schema, &root); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	if err := (checker{root}).check(root, true); err != nil {
		return nil, err
	}
	usable := new(jsonschema.Schema)
	return usable, convert(root, usable)
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

// checkTagsFirst repeats a schema's constant properties under allOf, which the
// validator tries before it descends. Otherwise a tree of tagged variants has
// each subtree checked once for every variant, at every level.
func checkTagsFirst(schema map[string]any) {
	properties, _ := schema["properties"].(map[string]any)
	tags := map[string]any{}
	for name, node := range properties {
		property, _ := node.(map[string]any)
		for _, keyword := range []string{"const", "enum"} {
			if value, ok := property[keyword]; ok && property["$ref"] == nil {
				tags[name] = map[string]any{keyword: value}
			}
		}
	}
	if len(tags) > 0 {
		all, _ := schema["allOf"].([]any)
		schema["allOf"] = append(all, map[string]any{"properties": tags})
	}
}

type checker struct{ root any }

// check looks at a schema and every schema within it.
func (c checker) check(node any, top bool) error {
	schema, _ := node.(map[string]any)
	if _, nested := schema["$id"]; nested && !top || schema["$dynamicRef"] != nil {
		return errors.New("$dynamicRef and a nested $id are not supported; use $defs and $ref")
	}
	if name, ok := schema["type"].(string); ok && !slices.Contains(types, name) {
		return fmt.Errorf("%q is not a type; use one of %s", name, strings.Join(types, ", "))
	}
	budget := maxExpansion
	if err := c.expand(schema, &budget); err != nil {
		return err
	}
	within := slices.Concat(inPlace(schema), members(schema, "properties", "patternProperties", "$defs", "definitions"),
		values(schema, "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"))
	for _, child := range within {
		if err := c.check(child, false); err != nil {
			return err
		}
	}
	checkTagsFirst(schema)
	return nil
}

// expand visits the schemas that apply to the same value as schema does.
func (c checker) expand(schema map[string]any, budget *int) error {
	if *budget--; *budget < 0 {
		return errors.New("its $ref keywords go round in a loop or multiply too far")
	}
	next := inPlace(schema)
	if ref, ok := schema["$ref"].(string); ok {
		if ref != "#" && !strings.HasPrefix(ref, "#/") {
			return fmt.Errorf(`$ref %q is not supported; point into the same file, as in "#/$defs/name"`, ref)
		}
		next = append(next, c.target(ref))
	}
	for _, node := range next {
		child, _ := node.(map[string]any)
		if err := c.expand(child, budget); err != nil {
			return err
		}
	}
	return nil
}

// target follows a JSON Pointer. The validator reports one that leads nowhere.
func (c checker) target(ref string) any {
	node := c.root
	ref, _ = url.PathUnescape(ref)
	for _, step := range strings.Split(ref, "/")[1:] {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent) {
				node = parent[i]
			}
		}
	}
	return node
}

func inPlace(schema map[string]any) []any {
	return append(values(schema, "allOf", "anyOf", "oneOf", "not", "if", "then", "else"), members(schema, "dependentSchemas", "dependencies")...)
}

// values returns the schemas under keywords that hold one or a list.
func values(schema map[string]any, keywords ...string) (found []any) {
	for _, keyword := range keywords {
		switch v := schema[keyword].(type) {
		case []any:
			found = append(found, v...)
		case map[string]any:
			found = append(found, v)
		}
	}
	return found
}

// members returns the schemas under keywords that hold them by name.
func members(schema map[string]any, keywords ...string) (found []any) {
	for _, keyword := range keywords {
		named, _ := schema[keyword].(map[string]any)
		for _, v := range named {
			found = append(found, v)
		}
	}
	return found
}
