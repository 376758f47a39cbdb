package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RouteTest {
    @Test
    void aPatternMayHoldCommasAndEqualsSigns() {
        assertThat(Route.parse(" u[0-9]{1,3} = users ,(?=a)[a,=]+=as,k=v=pairs"))
                .map(route -> route.pattern() + " to " + route.name())
                .containsExactly("u[0-9]{1,3} to users", "(?=a)[a,=]+ to as", "k=v to pairs");
    }

    @Test
    void blankTextHasNoRoutes() {
        assertThat(Route.parse(" ")).isEmpty();
    }

    @Test
    void aDotMatchesALineBreakInAChannel() {
        assertThat("a\nb").matches(Route.parse("a.*=x").get(0).pattern());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            users     | is not a route
            a=x, b    | is not a route
            a=        | is not a route
            a=x/y     | cannot name a topic
            a=..      | cannot name a topic
            a[=x      | Unclosed character class
            """)
    void saysWhatIsWrong(String text, String complaint) {
        assertThatThrownBy(() -> Route.parse(text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(complaint);
    }
}
