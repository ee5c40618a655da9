package baseline

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/fxamacker/cbor/v2"
)

// A state begins with its format, whose number changes whenever its layout or meaning does.
const (
	hpaFormat       = "hpa/1:"
	qLearningFormat = "q-learning/1:"
)

// encode returns the format, the state, and a checksum of both.
func encode(format string, state any) ([]byte, error) {
	body, err := cbor.Marshal(state)
	if err != nil {
		return nil, fmt.Errorf("encode the policy's state: %w", err)
	}
	data := append([]byte(format), body...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

func decode[State any](format string, data []byte, into *State) error {
	if !bytes.HasPrefix(data, []byte(format)) {
		return fmt.Errorf("the state is of another policy or version; this one begins with %q", format)
	}
	end := len(data) - crc32.Size
	if end < len(format) || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return errors.New("the policy's state is damaged")
	}
	var restored State
	if err := cbor.Unmarshal(data[len(format):end], &restored); err != nil {
		return fmt.Errorf("decode the policy's state: %w", err)
	}
	*into = restored
	return nil
}
