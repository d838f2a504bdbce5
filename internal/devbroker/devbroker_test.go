package devbroker

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func start(t *testing.T, cfg Config) *Broker {
	t.Helper()
	broker, err := Start(cfg)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return broker
}

func connect(t *testing.T, broker *Broker) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestStartsOnLoopbackWithItsTopics(t *testing.T) {
	broker := start(t, Config{Topics: []Topic{{"trades", 4}, {"quotes", 1}}})
	assert.Regexp(t, `^127\.0\.0\.1:[1-9]\d*$`, broker.Addr())
	assert.Len(t, broker.PartitionInfos("trades"), 4)
	assert.Len(t, broker.PartitionInfos("quotes"), 1)
}

func TestRefusesAPortInUse(t *testing.T) {
	taken := netip.MustParseAddrPort(start(t, Config{}).Addr())
	_, err := Start(Config{Port: int(taken.Port())})
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
}

func TestCreatesUnknownTopicsOnlyWhenToldTo(t *testing.T) {
	for autoCreate, partitions := range map[bool]int{false: 0, true: 1} {
		broker := start(t, Config{AutoCreate: autoCreate})
		request := kmsg.NewPtrMetadataRequest()
		request.AllowAutoTopicCreation = true
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: kmsg.StringPtr("unknown")}}
		_, err := request.RequestWith(t.Context(), connect(t, broker))
		require.NoError(t, err)
		assert.Len(t, broker.PartitionInfos("unknown"), partitions)
	}
}

func TestOffersNoClientTelemetry(t *testing.T) {
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(t.Context(), connect(t, start(t, Config{})))
	require.NoError(t, err)
	require.NotEmpty(t, response.ApiKeys)
	for _, api := range response.ApiKeys {
		assert.NotContains(t, kmsg.NameForKey(api.ApiKey), "Telemetry")
	}
}
