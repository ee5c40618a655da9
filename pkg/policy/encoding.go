package policy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// stateVersion changes whenever the layout or the meaning of state does.
const stateVersion = 1

// MarshalBinary returns all that has been learned, without the Config: a version,
// the controller's state, a checksum of both, and the forecaster's state.
func (m *MPC) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte{stateVersion}, binary.LittleEndian, &m.state)
	if err != nil {
		return nil, fmt.Errorf("encode the controller: %w", err)
	}
	history, err := m.forecaster.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return append(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), history...), nil
}

// UnmarshalBinary restores what MarshalBinary returned into an MPC made by NewMPC.
// With the same Config it then decides exactly as the original would. After an
// error the MPC is unchanged.
func (m *MPC) UnmarshalBinary(data []byte) error {
	if len(data) > 0 && data[0] != stateVersion {
		return fmt.Errorf("the controller's state has version %d, and this build reads version %d", data[0], stateVersion)
	}
	var restored state
	end := 1 + binary.Size(&restored)
	if len(data) < end+crc32.Size || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return errors.New("the controller's state is damaged")
	}
	if _, err := binary.Decode(data[1:end], binary.LittleEndian, &restored); err != nil {
		return fmt.Errorf("decode the controller: %w", err)
	}
	if err := m.forecaster.UnmarshalBinary(data[end+crc32.Size:]); err != nil {
		return err
	}
	m.state = restored
	m.configureForecaster()
	return nil
}
