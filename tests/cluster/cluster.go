// Package cluster runs real servers for tests, on loopback and in temporary
// folders: Apache Kafka, Kafka Connect with Debezium, Apicurio Registry and
// PostgreSQL. None outlives the process that started it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Local names the variable that is set when the tests' cluster was started for
// them. Only then may they run Java themselves.
const Local = "QKAFKA_TEST_LOCAL_KAFKA"

const (
	clusterID  = "cWthZmthLXRlc3QtY2x1cw"
	startLimit = 3 * time.Minute
	// stopLimit is for a node that has no quorum left to hand its partitions to.
	stopLimit = 30 * time.Second
	glance    = 100 * time.Millisecond
)

// Config describes a cluster. Its zero value is one plain node.
type Config struct {
	// Brokers is the number of nodes, each a controller too. With three or more,
	// topics have three replicas, and a write needs two.
	Brokers int
	// Properties are broker settings, over this package's.
	Properties map[string]string
	// Listeners gives the security protocol of each further listener, by name.
	Listeners map[string]string
	// JavaOptions go to each node's JVM.
	JavaOptions []string
}

// Cluster is a running Kafka. Nodes are numbered from 0, as their broker ids
// are. Calls about different nodes may run at once.
type Cluster struct {
	config    Config
	folder    string
	protocols map[string]string // by listener
	nodes     []*node
}

type node struct {
	id      int
	folder  string
	addrs   map[string]string // by listener
	process *Process          // nil until first started
}

func (n *node) path(name string) string { return filepath.Join(n.folder, name) }

// Start returns once every node serves.
func Start(config Config) (*Cluster, error) {
	folder, err := os.MkdirTemp("", "qkafka-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, folder: folder}
	c.protocols = map[string]string{plainListener: "PLAINTEXT", controllerListener: "PLAINTEXT"}
	maps.Copy(c.protocols, config.Listeners)
	if err = c.placeNodes(); err == nil {
		err = c.startNodes()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Addr is the value for bootstrap.servers.
func (c *Cluster) Addr() string { return c.ListenerAddr(plainListener) }

// ListenerAddr is Addr for one of Config.Listeners.
func (c *Cluster) ListenerAddr(name string) string {
	var addrs []string
	for _, n := range c.nodes {
		addrs = append(addrs, n.addrs[name])
	}
	return strings.Join(addrs, ",")
}

// Kill ends a node with SIGKILL.
func (c *Cluster) Kill(node int) {
	if process := c.nodes[node].process; process != nil {
		process.End(syscall.SIGKILL)
	}
}

// Stop shuts a node down cleanly.
func (c *Cluster) Stop(node int) {
	process := c.nodes[node].process
	defer time.AfterFunc(stopLimit, func() { process.End(syscall.SIGKILL) }).Stop()
	process.End(syscall.SIGTERM)
}

// Restart starts a node on its old data and ports, first stopping it if it runs,
// and returns once it serves. That takes a majority of the nodes.
func (c *Cluster) Restart(node int) error {
	c.Stop(node)
	return c.serve(c.nodes[node])
}

// Close kills the nodes and removes their data.
func (c *Cluster) Close() {
	for node := range c.nodes {
		c.Kill(node)
	}
	os.RemoveAll(c.folder)
}

// placeNodes holds every port until all are chosen, so that no two are the same.
func (c *Cluster) placeNodes() error {
	for id := range max(c.config.Brokers, 1) {
		n := &node{id: id, folder: filepath.Join(c.folder, strconv.Itoa(id)), addrs: map[string]string{}}
		for name := range c.protocols {
			free, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			defer free.Close()
			n.addrs[name] = free.Addr().String()
		}
		c.nodes = append(c.nodes, n)
	}
	return nil
}

// startNodes starts them together, since none serves without a quorum.
func (c *Cluster) startNodes() error {
	failures := make([]error, len(c.nodes))
	var starts sync.WaitGroup
	for i, n := range c.nodes {
		starts.Go(func() {
			if failures[i] = c.format(n); failures[i] == nil {
				failures[i] = c.serve(n)
			}
		})
	}
	starts.Wait()
	return errors.Join(failures...)
}

func (c *Cluster) format(n *node) error {
	if err := os.Mkdir(n.folder, 0o700); err != nil {
		return err
	}
	settings := n.path("server.properties")
	if err := os.WriteFile(settings, []byte(c.properties(n)), 0o600); err != nil {
		return err
	}
	if err := c.launch(n, "kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", settings); err != nil {
		return err
	}
	return n.explain(n.process.Wait())
}

func (c *Cluster) launch(n *node, arguments ...string) error {
	java, err := Java(slices.Concat(c.config.JavaOptions, arguments)...)
	if err != nil {
		return err
	}
	n.process, err = launchLogged(java, n.path("log"))
	return err
}

func (c *Cluster) serve(n *node) error {
	if err := c.launch(n, "kafka.Kafka", n.path("server.properties")); err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(n.addrs[plainListener]))
	if err != nil {
		return err
	}
	defer client.Close()
	return n.explain(n.process.await(func() bool { return n.listsItself(client) }))
}

// listsItself is true once the controller has let the node in.
func (n *node) listsItself(client *kgo.Client) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	return err == nil && slices.ContainsFunc(response.Brokers, func(b kmsg.MetadataResponseBroker) bool {
		return int(b.NodeID) == n.id
	})
}

func (n *node) explain(err error) error {
	return explain(err, fmt.Sprint("node ", n.id), n.path("log"))
}
