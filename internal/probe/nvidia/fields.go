//go:build cgo

package nvidia

import (
	"encoding/binary"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// field is one of NVML's field values, of the GPU or of one NVLink.
type field struct{ id, link uint32 }

// fieldValues holds the fields that the driver has answered.
type fieldValues map[field]uint64

// readFields asks for all the fields in one call. It also returns what the driver gave in place of the others.
func (g *gpu) readFields(wanted []field) (answered fieldValues, errs []nvml.Return) {
	values := make([]nvml.FieldValue, len(wanted))
	for i, f := range wanted {
		// A field that the driver leaves untouched must not read as a successful zero.
		values[i] = nvml.FieldValue{FieldId: f.id, ScopeId: f.link, NvmlReturn: uint32(nvml.ERROR_NOT_SUPPORTED)}
	}
	ofCall := nvml.ERROR_FUNCTION_NOT_FOUND
	call := func() (bool, nvml.Return) {
		ofCall = g.device.GetFieldValues(values)
		return true, ofCall
	}
	if get(g, "FieldValues", call) == nil {
		return nil, []nvml.Return{ofCall}
	}
	answered = make(fieldValues, len(wanted))
	for i, value := range values {
		if ret := nvml.Return(value.NvmlReturn); ret != nvml.SUCCESS {
			errs = append(errs, ret)
			continue
		}
		switch nvml.ValueType(value.ValueType) {
		case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
			answered[wanted[i]] = uint64(binary.NativeEndian.Uint32(value.Value[:]))
		case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, nvml.VALUE_TYPE_SIGNED_LONG_LONG:
			answered[wanted[i]] = binary.NativeEndian.Uint64(value.Value[:])
		}
	}
	return answered, errs
}

// number returns one of the GPU's own fields, or nil.
func (v fieldValues) number(id uint32) *int {
	value, found := v[field{id: id}]
	if !found {
		return nil
	}
	return new(int(value))
}

// ofLinks names a field once for each of the first links.
func ofLinks(id uint32, links int) (fields []field) {
	for link := range max(links, 0) {
		fields = append(fields, field{id, uint32(link)})
	}
	return fields
}
