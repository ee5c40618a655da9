package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/headroom-project/headroom/internal/history"
)

// historyFlags adds the flags that say where a history is and how to read it.
// The function that it returns checks the arguments and loads the history.
func historyFlags(cmd *cobra.Command) func(args []string) (history.Series, error) {
	cmd.Flags().String("time-zone", "UTC", "`zone` in which days repeat, and of times that state none")
	return func(args []string) (history.Series, error) {
		if len(args) != 1 {
			return history.Series{}, errors.New("name one file")
		}
		if args[0] == "-" {
			return history.Read(cmd.InOrStdin())
		}
		file, err := os.Open(args[0])
		if err != nil {
			return history.Series{}, err
		}
		defer file.Close()
		return history.Read(file)
	}
}
