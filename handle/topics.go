package handle

import "time"

// Topics asks the broker for the names of its topics.
func (a *Alias) Topics() ([]string, error) {
	cluster, err := a.lookingUp()
	if err != nil {
		return nil, err
	}
	return cluster.TopicNames(time.Now().Add(a.Timeout()))
}
