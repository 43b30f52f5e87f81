package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tutti/tutti"
)

// MaxBody bounds one request, images included.
const MaxBody = 96 << 20

var errTooLarge = &Error{Code: TooLarge, Usage: true, Message: "the request is over 96 MiB; save large input as a file and name that instead"}

// field is a struct's field as JSON has it.
type field struct {
	reflect.StructField
	name     string
	optional bool
}

func fieldsOf(t reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if !f.IsExported() || name == "-" || f.Anonymous && name == "" {
			continue
		}
		if name == "" {
			name = f.Name
		}
		fields = append(fields, field{f, name, strings.Contains(options, "omit")})
	}
	return fields
}

// parse reads an operation's input from JSON, and from the parameters of a URL,
// which win. Like ReadJSON, it refuses a field that it does not know.
func (o *operation) parse(body []byte, parameters map[string]string) (any, error) {
	in, fields := reflect.New(o.in), fieldsOf(o.in)
	err := decodeStrictly(body, in.Interface())
	for name, value := range parameters {
		switch i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); {
		case err != nil:
		case i < 0:
			err = fmt.Errorf("unknown parameter %q", name)
		default:
			err = set(in.Elem().FieldByIndex(fields[i].Index), name, value)
		}
	}
	for _, f := range fields {
		if value := in.Elem().FieldByIndex(f.Index); err == nil && !f.optional && value.Kind() == reflect.String && value.IsZero() {
			err = fmt.Errorf("%s is missing", f.name)
		}
	}
	if err != nil {
		takes := strings.Join(each(fields, func(f field) string { return f.name }), ", ")
		return nil, tutti.Usagef("%w; %s takes {%s}", err, o.name, takes)
	}
	return in.Interface(), nil
}

func set(target reflect.Value, name, value string) error {
	data := []byte(value)
	if kind := target.Kind(); kind == reflect.String || kind == reflect.Struct {
		data, _ = json.Marshal(value) // any string can be written
	}
	if json.Unmarshal(data, target.Addr().Interface()) != nil {
		return fmt.Errorf("%s is %.40q, which is no %s", name, value, typeName(target.Type()))
	}
	return nil
}

// bounded returns limit, or fallback if it is not given.
func bounded(limit, fallback, most int) (int, error) {
	switch {
	case limit == 0:
		return fallback, nil
	case limit < 0 || limit > most:
		return 0, tutti.Usagef("limit is %d; give one from 1 to %d", limit, most)
	}
	return limit, nil
}
