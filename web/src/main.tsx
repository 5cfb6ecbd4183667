import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isLoggedIn, loginEvents } from "./api";
import { Login } from "./screens/login";
import { Shell } from "./shell";
import { WithWords } from "./words";

function App() {
  const [hasLogin, setHasLogin] = useState(isLoggedIn);
  useEffect(() => {
    const look = () => setHasLogin(isLoggedIn());
    loginEvents.addEventListener("change", look);
    addEventListener("storage", look);
  }, []);
  return <WithWords>{hasLogin ? <Shell /> : <Login />}</WithWords>;
}

const root = document.getElementById("app");
if (root) render(<App />, root);
