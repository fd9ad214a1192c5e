// Most conversations have no pictures, renders or attachments, so their code is fetched when one shows.
import { lazy, Nothing } from "../ui/lazy";

export const CheckoutPictures = lazy(async () => (await import("./assets")).CheckoutPictures, Nothing);
export const Render = lazy(async () => (await import("./assets")).Render, Nothing);
export const SentAttachments = lazy(async () => (await import("./assets")).SentAttachments, Nothing);
