package predict

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/backsolve/backsolve/internal/table"
)

// A Row holds cells by the names of their columns, in any letter case. Those that the model does not use
// are ignored. It can be read from a JSON object, such as {"area": 80.5, "sold": "2021-03-15", "zone": "north"}.
type Row map[string]Cell

// A Cell is one value of a row. The zero value is a missing one.
type Cell struct {
	text   string
	number bool
}

// Text returns a cell that is read as in the table that the model was fitted to: a level, a date,
// or a number in that table's notation.
func Text(text string) Cell { return Cell{text: text} }

// Number returns a cell that is v, whatever the table's notation was. As a group's label, 7 is "7" and not "007".
func Number(v float64) Cell { return Cell{strconv.FormatFloat(v, 'f', -1, 64), true} }

// UnmarshalJSON implements [json.Unmarshaler]. A string, true and false are text, and null, a list and an object are missing values.
// A number keeps all its digits, since it may be a label.
func (c *Cell) UnmarshalJSON(text []byte) error {
	switch *c = (Cell{text: string(text)}); {
	case len(text) == 0 || text[0] == '"':
		return json.Unmarshal(text, &c.text)
	case text[0] == '{' || text[0] == '[':
		*c = Cell{}
	default:
		c.number = text[0] <= '9'
	}
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (c Cell) MarshalJSON() ([]byte, error) {
	if c.number {
		return []byte(c.text), nil
	}
	return json.Marshal(c.text)
}

// read returns the value of each of the model's features.
func (m *Model) read(row Row) ([]float64, error) {
	values := make([]float64, len(m.file.Features))
	for j, f := range m.file.Features {
		cell, err := row.find(f.Name)
		if err == nil {
			err = m.cells.Read(values, j, cell.text, cell.number)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// find prefers the name as it is spelled.
func (r Row) find(name string) (Cell, error) {
	cell, found := r[name]
	if found {
		return cell, nil
	}
	for other, c := range r {
		if !table.SameName(name, other) {
			continue
		}
		if found {
			return c, fmt.Errorf("two cells are named %q", name)
		}
		cell, found = c, true
	}
	if !found {
		return cell, fmt.Errorf("no cell is named %q", name)
	}
	return cell, nil
}
