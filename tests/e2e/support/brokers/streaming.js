// streaming.js URL CLUSTER          stands in for a NATS Streaming server, which is no longer packaged
// streaming.js URL CLUSTER CHANNEL  prints a channel's first message, using the official client
//
// Both decode with the official client's own protocol classes.

const nats = require("nats");
const stan = require("node-nats-streaming");
const { pb } = require("node-nats-streaming/lib/pb");

const [url, cluster, channel] = process.argv.slice(2);

function serve() {
  const connection = nats.connect({ url, encoding: "binary", preserveBuffers: true });
  const session = `_STAN.${process.pid}`;
  const clients = new Set();
  const stored = [];
  const send = (subject, message) => connection.publish(subject, Buffer.from(message.serializeBinary()));
  const answer = (subject, type, handle) =>
    connection.subscribe(subject, (bytes, reply) =>
      send(reply, handle(type.deserializeBinary(new Uint8Array(bytes)))),
    );

  answer(`_STAN.discover.${cluster}`, pb.ConnectRequest, (request) => {
    const response = new pb.ConnectResponse();
    const id = request.getClientId();
    if (clients.has(id) || !/^[\w-]+$/.test(id) || !request.getHeartbeatInbox()) {
      response.setError("stan: invalid connection request");
      return response;
    }
    clients.add(id);
    // A real server asks every 30 seconds, and drops a client that stays silent.
    setTimeout(() => {
      connection.requestOne(request.getHeartbeatInbox(), "", 20000, (beat) => {
        console.log(beat instanceof nats.NatsError ? "silent" : "heartbeat", id);
      });
    }, 200);
    response.setPubPrefix(`${session}.pub`);
    response.setSubRequests(`${session}.sub`);
    response.setCloseRequests(`${session}.close`);
    return response;
  });

  answer(`${session}.pub.>`, pb.PubMsg, (message) => {
    const ack = new pb.PubAck();
    ack.setGuid(message.getGuid());
    if (message.getSubject().startsWith("full")) {
      ack.setError("too many channels");
    } else if (clients.has(message.getClientId()) && message.getGuid()) {
      stored.push(message);
      console.log(message.getSubject(), message.getGuid());
    } else {
      ack.setError("stan: invalid publish request");
    }
    return ack;
  });

  answer(`${session}.sub`, pb.SubscriptionRequest, (request) => {
    const wanted = stored.filter((message) => message.getSubject() === request.getSubject());
    setImmediate(() =>
      wanted.forEach((message, index) => {
        const delivery = new pb.MsgProto();
        delivery.setSequence(index + 1);
        delivery.setSubject(message.getSubject());
        delivery.setData(message.getData());
        send(request.getInbox(), delivery);
      }),
    );
    const response = new pb.SubscriptionResponse();
    response.setAckInbox(`${session}.ack`);
    return response;
  });

  answer(`${session}.close`, pb.CloseRequest, (request) => {
    clients.delete(request.getClientId());
    return new pb.CloseResponse();
  });

  connection.flush(() => console.log("ready"));
}

function read() {
  const client = stan.connect(cluster, `reader-${process.pid}`, { url });
  client.on("connect", () => {
    const options = client.subscriptionOptions().setDeliverAllAvailable();
    client.subscribe(channel, options).once("message", (message) => {
      process.stdout.write(message.getRawData(), () => process.exit());
    });
  });
}

channel ? read() : serve();
