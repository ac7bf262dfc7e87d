package linefile

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/loopline/loopline/assemblyline"
	"github.com/loopline/loopline/internal/settings"
)

// object is a part of a JSON Schema.
type object map[string]any

func typed(types ...string) object {
	if len(types) == 1 {
		return object{"type": types[0]}
	}
	return object{"type": types}
}

func ref(definition string) object   { return object{"$ref": "#/definitions/" + definition} }
func anyOf(choices ...object) object { return object{"anyOf": choices} }
func listOf(item object) object      { return object{"type": "array", "items": item} }
func mapOf(value object) object {
	return object{"type": []string{"object", "null"}, "additionalProperties": value}
}

func closed(properties object, required ...string) object {
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

func described(schema object, doc string) object {
	if _, isRef := schema["$ref"]; isRef { // whatever stands beside a $ref is ignored
		return object{"allOf": []object{schema}, "description": doc}
	}
	schema = maps.Clone(schema)
	schema["description"] = doc
	return schema
}

func keysSchema(keys []key) object {
	properties, required := object{}, []string(nil)
	for _, k := range keys {
		properties[k.name] = described(k.schema, k.doc)
		if k.required {
			required = append(required, k.name)
		}
	}
	return closed(properties, required...)
}

// describer returns a loader that reads nothing, for its tables of keys.
func describer() *loader {
	l := new(load).newLoader(nil, "", nil)
	l.file.Line = &assemblyline.Line{}
	return l
}

// Schema returns the JSON Schema of line files that use this registry, for editors.
func (r Registry) Schema() ([]byte, error) {
	l := describer()
	value := l.code.values().schema
	operands := object{}
	for _, operator := range operators() {
		operands[string(operator)] = value
	}
	criteria := object{"type": "object", "additionalProperties": anyOf(value, closed(operands))}
	item := &assemblyline.Item{}
	attributeMap := object{
		"type":                 "object",
		"properties":           object{"*": anyOf(typed("boolean"), keysSchema(l.maps.starKeys(item)))},
		"additionalProperties": anyOf(value, keysSchema(l.maps.itemLongKeys(item))),
	}

	schema := keysSchema(l.fileKeys())
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Loopline line file"
	schema["definitions"] = object{
		"steps":          object{"type": []string{"array", "null"}, "items": l.stepSchema()},
		"map":            attributeMap,
		"link":           anyOf(criteria, listOf(criteria)),
		"lineHooks":      hooksSchema(linePoints()),
		"connectorHooks": hooksSchema(connectorPoints()),
		"connector":      anyOf(slices.Concat(typeSchemas(r.Connectors, true), []object{typed("string"), {"type": "object", "required": []string{"use"}}})...),
		"parser":         anyOf(append(typeSchemas(r.Parsers, false), object{"enum": sortedKeys(r.Parsers)}, substitution())...),
	}
	return json.MarshalIndent(schema, "", "  ")
}

func (l *loader) stepSchema() object {
	choices := []object{{"enum": bareVerbs()}}
	for _, v := range verbs() {
		choices = append(choices, keysSchema(slices.Concat(v.keys(v.declare(l)), l.commonKeys(nil, nil))))
	}
	return anyOf(choices...)
}

func hooksSchema(points []point) object {
	properties := object{}
	for _, p := range points {
		properties[string(p.name)] = described(anyOf(typed("string"), ref("steps")), p.doc)
	}
	schema := closed(properties)
	schema["type"] = []string{"object", "null"}
	return schema
}

// typeSchemas returns a schema for each registered type. None requires a setting, as params may give it.
func typeSchemas[T any](registered map[string]T, needsType bool) []object {
	var schemas []object
	for _, name := range sortedKeys(registered) {
		schema := settingsSchema(settings.Fields(registered[name]))
		schema["properties"].(object)["type"] = anyOf(object{"const": name}, substitution())
		if needsType {
			schema["required"] = []string{"type"}
		}
		schemas = append(schemas, schema)
	}
	return schemas
}

// substitution is text that has a ${...}, which may stand for a setting of any type.
func substitution() object { return object{"type": "string", "pattern": `\$\{`} }

func settingsSchema(fields []settings.Field) object {
	properties := object{}
	for _, field := range fields {
		properties[field.Name] = described(settingSchema(field, field.Type), field.Doc)
	}
	schema := closed(properties)
	schema["patternProperties"] = object{`\.`: object{}} // a dotted path, such as parser.delimiter
	return schema
}

func settingSchema(field settings.Field, kind settings.Type) object {
	switch kind {
	case settings.Text:
		if field.Enum != nil {
			return anyOf(object{"enum": field.Enum}, substitution())
		}
		return typed("string", "number", "boolean")
	case settings.Duration:
		return typed("string")
	case settings.Bool, settings.Int, settings.Number:
		return anyOf(typed(string(kind)), substitution())
	case settings.List:
		return anyOf(settingSchema(field, field.Item), listOf(settingSchema(field, field.Item)))
	case settings.Map:
		return anyOf(mapOf(settingSchema(field, field.Item)), substitution())
	case settings.Entry:
		return anyOf(typed("object"), substitution())
	case settings.Group:
		if field.TakesFalse {
			return anyOf(settingsSchema(field.Fields), object{"const": false}, substitution())
		}
		return anyOf(settingsSchema(field.Fields), substitution())
	case settings.Parser:
		return ref("parser")
	default:
		return object{}
	}
}
