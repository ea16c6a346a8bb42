package formula

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/backsolve/backsolve/internal/shape"
)

// A Keyer is a primitive that encodes its parameters itself, which is faster than reflection.
type Keyer interface {
	AppendKey(key []byte) []byte
}

// Key is equal for two terms exactly if they compute the same thing from the same operands.
func (t *Term) Key() string {
	key := append(make([]byte, 0, 256), reflect.TypeOf(t.primitive).String()...)
	key = shape.Append(append(key, 0, byte(t.typ)), t.shape)
	for _, s := range t.results {
		key = shape.Append(append(key, byte(s.Type)), s.Shape)
	}
	for _, x := range t.operands {
		key = shape.Append(key, x.shape)
	}
	key = append(key, 0xff) // No rank is so high.
	if k, ok := t.primitive.(Keyer); ok {
		return string(k.AppendKey(key))
	}
	return string(appendValue(key, reflect.ValueOf(t.primitive)))
}

// appendValue encodes v so that no two values of its type have one encoding, nor is one the start of another.
func appendValue(key []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(key, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(key, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(key, math.Float64bits(v.Float()))
	case kind == reflect.Bool && v.Bool():
		return append(key, 1)
	case kind == reflect.Bool:
		return append(key, 0)
	case kind == reflect.Pointer:
		return binary.AppendUvarint(key, uint64(v.Pointer()))
	case kind == reflect.String || kind == reflect.Slice || kind == reflect.Array:
		key = binary.AppendUvarint(key, uint64(v.Len()))
		for i := range v.Len() {
			key = appendValue(key, v.Index(i))
		}
		return key
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Tag != `key:"-"` {
				key = appendValue(key, v.Field(i))
			}
		}
		return key
	}
	panic(fmt.Sprintf("a parameter of type %v cannot be compared; make the primitive a pointer", v.Type()))
}
