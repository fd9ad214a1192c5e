import { render } from "preact";
import { App } from "./frame/App";
import { start } from "./frame/start";
import "./styles/index.css";

void start();
render(<App />, document.getElementById("app") ?? document.body);
