package forecast

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// stateVersion changes whenever the layout or the meaning of state does.
const stateVersion = 1

// MarshalBinary returns all that has been learned, without the Config.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte{stateVersion}, binary.LittleEndian, &f.state)
	if err != nil {
		return nil, fmt.Errorf("encode the forecaster: %w", err)
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// UnmarshalBinary restores what MarshalBinary returned into a Forecaster made by
// New. After an error the Forecaster is unchanged.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	if len(data) > 0 && data[0] != stateVersion {
		return fmt.Errorf("the forecaster's state has version %d, and this build reads version %d", data[0], stateVersion)
	}
	end := 1 + binary.Size(&f.state)
	if len(data) != end+crc32.Size || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return errors.New("the forecaster's state is damaged")
	}
	if _, err := binary.Decode(data[1:end], binary.LittleEndian, &f.state); err != nil {
		return fmt.Errorf("decode the forecaster: %w", err)
	}
	return nil
}
