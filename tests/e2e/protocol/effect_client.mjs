// Effect's own RPC client, behind promises.

import { Cause, Effect, Exit, Layer, Scope, Stream } from "effect";
import { RpcClient, RpcSerialization } from "effect/rpc";
import { Socket } from "effect/socket";
import WebSocket from "ws";
import { methods } from "./methods.mjs";

/** A declared error is thrown with its fields. A defect or a reply that does not decode has no `_tag`. */
async function run(effect) {
  const exit = await Effect.runPromiseExit(effect);
  if (Exit.isSuccess(exit)) {
    return exit.value;
  }
  const declared = exit.cause.reasons.find(Cause.isFailReason)?.error;
  throw Object.assign(new Error(declared?.message ?? Cause.pretty(exit.cause)), declared);
}

export async function connectEffectClient(url) {
  const scope = Scope.makeUnsafe();
  const protocol = RpcClient.layerProtocolSocket({ pingTimeout: "60 seconds" }).pipe(
    Layer.provide([Socket.layerWebSocket(url), RpcSerialization.layerJson]),
    Layer.provide(Layer.succeed(Socket.WebSocketConstructor)((address) => new WebSocket(address))),
  );
  const services = await run(Layer.buildWithScope(protocol, scope));
  const client = await run(RpcClient.make(methods).pipe(Effect.provide(services), Scope.provide(scope)));

  return {
    call: (method, payload = {}) => run(client[method](payload)),
    /** Resolves when the stream ends. */
    stream: (method, payload, onItem) =>
      run(Stream.runForEach(client[method](payload), (item) => Effect.sync(() => onItem(item)))),
    /** Gives a stream's first items, and interrupts it. */
    take: (method, payload, count) => run(Stream.runCollect(Stream.take(client[method](payload), count))),
    close: () => run(Scope.close(scope, Exit.void)),
  };
}
