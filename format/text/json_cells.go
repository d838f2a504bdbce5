package text

import (
	"fmt"

	"github.com/qkafka/qkafka/format/json"
	"github.com/qkafka/qkafka/table"
)

// AsJSON returns a list of strings with each item of a column as the json format writes it.
// An item that is (::), or a null list, is absent.
func AsJSON(column *table.Vector) (*table.Vector, error) {
	values, texts := itemsAsText(column), table.NewList(table.Char)
	for row := range values.Len() {
		if values.Type == table.Mixed && values.Items[row] == nil || values.Type == table.List && values.IsNull(row) {
			texts.AppendAbsent()
			continue
		}
		var err error
		texts.Elem.Data, err = json.AppendCell(texts.Elem.Data, values, row)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row, err)
		}
		texts.EndItem()
	}
	return texts, nil
}
